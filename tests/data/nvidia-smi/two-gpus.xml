<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log>
  <driver_version>550.54.14</driver_version>
  <cuda_version>12.4</cuda_version>
  <gpu id="00000000:AF:00.0">
    <product_name>NVIDIA L4</product_name>
    <product_architecture>Ada Lovelace</product_architecture>
    <persistence_mode>Enabled</persistence_mode>
    <mig_mode><current_mig>N/A</current_mig></mig_mode>
    <uuid>GPU-00000000-0000-0000-0000-00000000000a</uuid>
    <minor_number>1</minor_number>
    <pci><pci_device_id>27B810DE</pci_device_id><pci_bus_id>00000000:AF:00.0</pci_bus_id></pci>
    <fb_memory_usage><total>23034 MiB</total></fb_memory_usage>
    <processes><process_info><process_name>python -c "1 < 2 && x"</process_name></process_info></processes>
  </gpu>
  <gpu id="0000000F:01:00.0">
    <product_name>Unknown Error</product_name>
    <minor_number>0</minor_number>
    <fb_memory_usage><total>[GPU requires reset]</total></fb_memory_usage>
  </gpu>
</nvidia_smi_log>
