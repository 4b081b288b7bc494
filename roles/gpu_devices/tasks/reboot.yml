---
- name: Reboot the idle host
  ansible.builtin.reboot:
    msg: Rebooting for the NVIDIA kernel module
    reboot_timeout: "{{ nvidia_driver_reboot_timeout | default(1800) }}"

- name: Verify after the reboot
  gpufleet.nvidia.devices:
    allow_reboot: false
  module_defaults:
    gpufleet.nvidia.devices: "{{ lookup('gpufleet.nvidia._options', 'devices') }}"
  register: gpu_devices_result
  failed_when: gpu_devices_result is failed or gpu_devices_result.reboot_required
