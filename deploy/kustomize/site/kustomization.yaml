# The operator of examples/site. Copy this folder for your own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: site-system
namePrefix: site-
resources:
  - ../base
  - namespace.yaml
  - rbac.yaml
labels:
  - pairs: { app.kubernetes.io/instance: site }
    includeSelectors: true
images:
  - { name: operator, newName: registry.example.com/site-operator, newTag: "1.0.0" }
