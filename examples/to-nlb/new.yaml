# An NLB beside the Classic ELB of old.yaml: the same hostname, secret and pods,
# but a name and a nodePort of its own, and no clients yet.
apiVersion: v1
kind: Service
metadata:
  name: www-nlb
  namespace: shop
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: nlb
    service.beta.kubernetes.io/hostname: www.example.com
    service.beta.kubernetes.io/load-balancer-secret: example-only-shop-www
    lbaas/dns-weight: "0"
spec:
  type: LoadBalancer
  selector:
    app: www
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30281}
