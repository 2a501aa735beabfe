apiVersion: v1
kind: Namespace
metadata:
  name: rowing
  labels:
    example.com/team: rowing
