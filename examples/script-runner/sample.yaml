apiVersion: scripts.example.com/v1
kind: Greeting
metadata:
  name: hello
spec:
  to: world
