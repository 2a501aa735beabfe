- group: scripts.example.com
  version: v1
  kind: Greeting
  runner: ./script-runner.ts
  options:
    script: ./greet.sh
