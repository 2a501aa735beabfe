# What every operator needs. An overlay adds a namespace, a name, an image and the rules of `coxswain rbac`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - deployment.yaml
  - metrics.yaml
labels:
  - pairs: { app.kubernetes.io/name: coxswain }
    includeSelectors: true
