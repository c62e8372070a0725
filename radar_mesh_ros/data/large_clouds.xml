<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS with shared memory that holds whole dense tensors: see docs/speed.md. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>large_shared_memory</transport_id>
        <type>SHM</type>
        <maxMessageSize>7000000</maxMessageSize>
        <segment_size>15000000</segment_size>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="large_clouds" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>large_shared_memory</transport_id>
        </userTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
