- group: web.example.com
  version: v1
  kind: Site
  role: site
  # After a restart, run only the Sites that were touched in the meantime.
  startup: changed
