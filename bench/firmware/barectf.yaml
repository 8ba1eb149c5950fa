# The same five as in weft_events.def. measure.py fills in the widths of the headers.
--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml]
    native-byte-order: little-endian
    $features:
      data-stream-type-id-field-type: false
    clock-types:
      systick:
        frequency: 25000000
        $c-type: uint@TIME@_t
    data-stream-types:
      main:
        $is-default: true
        $default-clock-type-name: systick
        $features:
          packet:
            total-size-field-type: uint@TIME@
            content-size-field-type: uint@TIME@
            beginning-timestamp-field-type: uint@TIME@
            end-timestamp-field-type: uint@TIME@
            discarded-event-records-counter-snapshot-field-type: uint@TIME@
          event-record:
            type-id-field-type: byte-packed-uint@ID@
            timestamp-field-type: byte-packed-uint@TIME@
        event-record-types:
          tick: {}
          irq_entry:
            payload-field-type:
              class: structure
              members:
                - irq: byte-packed-uint8
          task_switch:
            payload-field-type:
              class: structure
              members:
                - from: byte-packed-uint32
                - to: byte-packed-uint32
          sample:
            payload-field-type:
              class: structure
              members:
                - channel: byte-packed-uint8
                - value: byte-packed-int16
                - total: byte-packed-uint64
          message:
            payload-field-type:
              class: structure
              members:
                - level: byte-packed-uint8
                - text:
                    field-type:
                      class: string
