# A Classic ELB that gets all the clients of www.example.com, until the NLB of
# new.yaml takes over. docs/scopes.md has the steps.
apiVersion: v1
kind: Service
metadata:
  name: www
  namespace: shop
  annotations:
    service.beta.kubernetes.io/hostname: www.example.com
    # This secret is public: make your own with `lbaas secret`.
    service.beta.kubernetes.io/load-balancer-secret: example-only-shop-www
    lbaas/dns-weight: "100"
spec:
  type: LoadBalancer
  selector:
    app: www
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30280}
