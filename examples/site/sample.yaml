apiVersion: web.example.com/v1
kind: Site
metadata:
  name: blog
spec:
  siteTitle: Notes from the river
  replicaCount: 2
