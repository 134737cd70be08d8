# Lists every pod, ready or not: one that is not ready is the one whose metrics matter.
apiVersion: v1
kind: Service
metadata:
  name: stream-lda
  labels: { app.kubernetes.io/name: stream-lda }
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: stream-lda }
  ports:
    - { name: http, port: 9464, targetPort: http }
---
# The dashboard shows headlines and has no login, so only Prometheus's namespace may connect.
# Probes and `kubectl port-forward` are not affected.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stream-lda
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: stream-lda }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
      ports:
        - port: http
