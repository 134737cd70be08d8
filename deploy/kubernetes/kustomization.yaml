# Edit settings.toml and the image's name, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [learner.yaml, scorers.yaml, serve.yaml, network.yaml]
images:
  - name: stream-lda
    newName: registry.example.com/stream-lda
    newTag: 0.1.0
# A change to the settings changes this map's name, which restarts the pods.
configMapGenerator:
  - name: stream-lda
    files: [settings.toml]
