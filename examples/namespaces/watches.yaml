- version: v1
  kind: Namespace
  playbook: quota.yml
  # WATCH_NEW_NAMESPACES=false turns this off, and so does ENABLE_NAMESPACE_CONTROLLER=false.
  enabled: ${WATCH_NEW_NAMESPACES:-true}
  # The namespaces that exist at start get no run, however many there are. With `changed`, each would get one run,
  # once, and those made while the operator was down would not be missed.
  startup: ignore
  reconcilePeriod: 0
  # A Namespace's status is not the operator's to write.
  manageStatus: false
  selector:
    matchExpressions:
      - { key: example.com/team, operator: Exists }
  vars:
    pod_limit: 20
