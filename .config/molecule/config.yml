---
# Shared by every scenario. Each one's hosts are listed in tests/lab/spec.py.
prerun: false
dependency:
  name: galaxy
  enabled: false
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${GPUFLEET_LAB_CACHE:-/var/cache/gpufleet-lab}/run/${MOLECULE_SCENARIO_NAME}/inventory
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/.collections
    ANSIBLE_DISPLAY_SKIPPED_HOSTS: "false"
    ANSIBLE_INVENTORY_UNPARSED_WARNING: "false"
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
