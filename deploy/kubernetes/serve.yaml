# The recommender. Replicas share the reads and the pushes, and each answers any request.
# Each keeps a copy of every profile, so allow 2 GiB more for each million readers.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-lda-serve
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: stream-lda-serve }
  template:
    metadata:
      labels: { app.kubernetes.io/name: stream-lda-serve }
    spec:
      automountServiceAccountToken: false
      # Or the Service would add STREAM_LDA_* variables of its own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: stream-lda
          image: stream-lda
          args: [serve]
          env:
            - { name: STREAM_LDA_CONFIG, value: /etc/stream-lda/settings.toml }
          envFrom:
            - secretRef: { name: stream-lda, optional: true }
          ports:
            - { name: http, containerPort: 9464 }
          # /healthz passes while Kafka or Redis is down, so an outage restarts nothing.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/stream-lda, readOnly: true }
      volumes:
        - name: settings
          configMap: { name: stream-lda }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stream-lda-serve
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: stream-lda-serve }
---
apiVersion: v1
kind: Service
metadata:
  name: stream-lda-serve
spec:
  selector: { app.kubernetes.io/name: stream-lda-serve }
  ports:
    - { name: http, port: 9465, targetPort: http }
---
# Lists every pod, ready or not, so that Prometheus can scrape each one.
apiVersion: v1
kind: Service
metadata:
  name: stream-lda-serve-pods
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: stream-lda-serve }
  ports:
    - { name: http, port: 9464, targetPort: http }
---
# Headlines need no token, so only this namespace and Prometheus's may connect.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stream-lda-serve
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: stream-lda-serve }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
      ports:
        - port: http
