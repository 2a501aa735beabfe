- group: sites.example.com
  version: v1
  kind: Site
  handler: ./site.ts
