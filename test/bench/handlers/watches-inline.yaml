- group: bench.example.com
  version: v1
  kind: Note
  handler: ./handler.ts
  options: { isolate: false }
