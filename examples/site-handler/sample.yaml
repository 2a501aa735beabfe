apiVersion: sites.example.com/v1
kind: Site
metadata:
  name: blog
spec:
  siteTitle: My blog
  replicaCount: 2
