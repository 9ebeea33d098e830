# The REST route of each RPC.
type: google.api.Service
config_version: 3
http:
  rules:
    - selector: lbaas.v1.LBService.EnsureLB
      put: /v1/clusters/{cluster}/namespaces/{namespace}/lbs/{name}
      body: "*"
    - selector: lbaas.v1.LBService.DescribeLB
      get: /v1/clusters/{cluster}/namespaces/{namespace}/lbs/{name}
    - selector: lbaas.v1.LBService.DeleteLB
      delete: /v1/clusters/{cluster}/namespaces/{namespace}/lbs/{name}
    - selector: lbaas.v1.LBService.ListLBs
      get: /v1/lbs
    - selector: lbaas.v1.LBService.WatchLBs
      get: /v1/lbs:watch
    - selector: lbaas.v1.LBService.RegisterCluster
      put: /v1/clusters/{cluster}
      body: "*"
    - selector: lbaas.v1.LBService.ListClusters
      get: /v1/clusters
    - selector: lbaas.v1.LBService.SetNodes
      put: /v1/clusters/{cluster}/nodes
      body: "*"
    - selector: lbaas.v1.LBService.ReleaseCluster
      delete: /v1/clusters/{cluster}
    - selector: lbaas.v1.LBService.DeriveShareTag
      post: /v1/shareTags:derive
      body: "*"
    - selector: lbaas.v1.LBService.SetPorts
      put: /v1/clusters/{cluster}/namespaces/{namespace}/lbs/{name}/ports
      body: "*"
    - selector: lbaas.v1.LBService.DrainCluster
      post: /v1/clusters/{cluster}:drain
      body: "*"
    - selector: lbaas.v1.LBService.UndrainCluster
      post: /v1/clusters/{cluster}:undrain
      body: "*"
    - selector: lbaas.v1.LBService.RebindCluster
      post: /v1/clusters/{cluster}:rebind
      body: "*"
    - selector: lbaas.v1.LBService.ShareELB
      post: /v1/elbs/{aws_name}:share
      body: "*"
    - selector: lbaas.v1.LBService.RemoveOwner
      post: /v1/elbs/{aws_name}:removeOwner
      body: "*"
    - selector: lbaas.v1.LBService.ListUnclaimedELBs
      get: /v1/elbs
    - selector: lbaas.v1.LBService.DeleteUnclaimedELB
      delete: /v1/elbs/{aws_name}
    - selector: lbaas.v1.LBService.PauseELB
      post: /v1/elbs/{aws_name}:pause
      body: "*"
    - selector: lbaas.v1.LBService.ResumeELB
      post: /v1/elbs/{aws_name}:resume
      body: "*"
    - selector: lbaas.v1.LBService.CreateToken
      post: /v1/tokens
      body: "*"
    - selector: lbaas.v1.LBService.ListTokens
      get: /v1/tokens
    - selector: lbaas.v1.LBService.RotateToken
      post: /v1/tokens/{id}:rotate
      body: "*"
    - selector: lbaas.v1.LBService.RevokeToken
      delete: /v1/tokens/{id}
    - selector: lbaas.v1.LBService.Backup
      get: /v1/backup
