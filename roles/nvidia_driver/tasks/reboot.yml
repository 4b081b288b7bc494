---
- name: Reboot the idle host
  ansible.builtin.reboot:
    msg: Rebooting for the NVIDIA kernel module
    reboot_timeout: "{{ nvidia_driver_reboot_timeout | default(1800) }}"

- name: Verify after the reboot
  gpufleet.nvidia.driver:
    allow_reboot: false
  module_defaults:
    gpufleet.nvidia.driver: "{{ lookup('gpufleet.nvidia._options', 'driver') }}"
  environment: "{{ proxy_env | default({}) }}"
  register: nvidia_driver_result
  failed_when: nvidia_driver_result is failed or nvidia_driver_result.reboot_required
