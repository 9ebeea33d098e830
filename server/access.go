package server

import (
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionv1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/grpc/status"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/server/auth"
)

const (
	anonymous = lbaasv1.Role_ROLE_UNSPECIFIED
	admin     = lbaasv1.Role_ROLE_ADMIN
	readOnly  = lbaasv1.Role_ROLE_READ_ONLY
	cluster   = lbaasv1.Role_ROLE_CLUSTER
)

// rule says who may make a call.
type rule struct {
	roles   []lbaasv1.Role
	audited bool // when it succeeds; refusals always are
}

var (
	probe       = rule{roles: []lbaasv1.Role{anonymous}}
	read        = rule{roles: []lbaasv1.Role{admin, readOnly, cluster}}
	readAll     = rule{roles: []lbaasv1.Role{admin, readOnly}}
	writeOwn    = rule{roles: []lbaasv1.Role{admin, cluster}, audited: true}
	adminRead   = rule{roles: []lbaasv1.Role{admin}}
	adminChange = rule{roles: []lbaasv1.Role{admin}, audited: true}
)

// rules covers every RPC; one that is missing is denied to all. Beyond it, a
// cluster's token may name no other cluster.
var rules = map[string]rule{
	lbaasv1.LBService_EnsureLB_FullMethodName: writeOwn,
	lbaasv1.LBService_SetPorts_FullMethodName: writeOwn,
	lbaasv1.LBService_DeleteLB_FullMethodName: writeOwn,
	lbaasv1.LBService_SetNodes_FullMethodName: writeOwn,

	lbaasv1.LBService_DescribeLB_FullMethodName:        read,
	lbaasv1.LBService_ListLBs_FullMethodName:           read,
	lbaasv1.LBService_WatchLBs_FullMethodName:          read,
	lbaasv1.LBService_ListClusters_FullMethodName:      read,
	lbaasv1.LBService_ListUnclaimedELBs_FullMethodName: readAll,
	lbaasv1.LBService_DeriveShareTag_FullMethodName:    adminRead,
	lbaasv1.LBService_ListTokens_FullMethodName:        adminRead,

	lbaasv1.LBService_RegisterCluster_FullMethodName:    adminChange,
	lbaasv1.LBService_DrainCluster_FullMethodName:       adminChange,
	lbaasv1.LBService_UndrainCluster_FullMethodName:     adminChange,
	lbaasv1.LBService_RebindCluster_FullMethodName:      adminChange,
	lbaasv1.LBService_ReleaseCluster_FullMethodName:     adminChange,
	lbaasv1.LBService_ShareELB_FullMethodName:           adminChange,
	lbaasv1.LBService_RemoveOwner_FullMethodName:        adminChange,
	lbaasv1.LBService_DeleteUnclaimedELB_FullMethodName: adminChange,
	lbaasv1.LBService_PauseELB_FullMethodName:           adminChange,
	lbaasv1.LBService_ResumeELB_FullMethodName:          adminChange,
	lbaasv1.LBService_CreateToken_FullMethodName:        adminChange,
	lbaasv1.LBService_RotateToken_FullMethodName:        adminChange,
	lbaasv1.LBService_RevokeToken_FullMethodName:        adminChange,
	lbaasv1.LBService_Backup_FullMethodName:             adminChange,

	healthv1.Health_Check_FullMethodName:                                   probe,
	healthv1.Health_List_FullMethodName:                                    read,
	healthv1.Health_Watch_FullMethodName:                                   read,
	reflectionv1.ServerReflection_ServerReflectionInfo_FullMethodName:      readAll,
	reflectionv1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: readAll,
}

func (r rule) public() bool { return slices.Contains(r.roles, anonymous) }

func (r rule) permit(who auth.Identity) error {
	if !slices.Contains(r.roles, who.Role) {
		return status.Errorf(codes.PermissionDenied, "a token with the role %s may not make this call; ask an admin", roleName(who.Role))
	}
	return nil
}

func permitRequest(who auth.Identity, req any) error {
	if r, ok := req.(interface{ GetCluster() string }); ok && who.Role == cluster {
		if name := strings.TrimSpace(r.GetCluster()); name != "" && name != who.Cluster {
			return status.Errorf(codes.PermissionDenied, "the token is cluster %s's, and reaches no other; check the cluster's name and the token", who.Cluster)
		}
	}
	return nil
}

func roleName(role lbaasv1.Role) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(role.String(), "ROLE_")), "_", "-")
}
