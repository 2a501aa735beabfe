- group: soak.example.com
  version: v1
  kind: Note
  handler: ../../e2e/faults/support/handler.mjs
  finalizer: { name: soak.example.com/ledger }
  startup: changed
  retry: { initial: 500ms, max: 10s }
- group: soak.example.com
  version: v1
  kind: Play
  playbook: reconcile.yml
  finalizer: { name: soak.example.com/ledger, playbook: finalize.yml }
  startup: changed
  retry: { initial: 2s, max: 10s }
  maxRunnerArtifacts: 2
