# The same event as Weft's, with the same ten bytes of header.
--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml]
    native-byte-order: little-endian
    clock-types:
      monotonic:
        frequency: 1000000000
        $c-type: uint64_t
    data-stream-types:
      main:
        $is-default: true
        $default-clock-type-name: monotonic
        $features:
          event-record:
            type-id-field-type: byte-packed-uint16
            timestamp-field-type: byte-packed-uint64
        event-record-types:
          send:
            payload-field-type:
              class: structure
              members:
                - peer: byte-packed-int32
                - bytes: byte-packed-uint64
                - note:
                    field-type:
                      class: string
