- hosts: localhost
  vars:
    here: "{{ ansible_operator_meta.namespace }}"
  tasks:
    - name: Create, and wait
      kubernetes.core.k8s:
        wait: true
        template: objects.yaml.j2
    - name: Apply on the server, with the kubeconfig that the client reads on import
      kubernetes.core.k8s:
        apply: true
        server_side_apply: { field_manager: probe }
        definition: { apiVersion: v1, kind: ConfigMap, metadata: { name: applied, namespace: "{{ here }}" } }
      environment: { K8S_AUTH_KUBECONFIG: "" }
    - name: Read
      kubernetes.core.k8s_info: { kind: Secret, namespace: "{{ here }}" }
    - name: Look up
      ansible.builtin.debug:
        msg: "{{ lookup('kubernetes.core.k8s', kind='ConfigMap', namespace=here, resource_name='settings').data }}"
    - name: Be refused
      kubernetes.core.k8s:
        definition: { apiVersion: v1, kind: ConfigMap, metadata: { name: Not_Valid, namespace: "{{ here }}" } }
