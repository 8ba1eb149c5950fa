# Builds stream.elf, which sends its trace as it runs, and ring.elf, which keeps the last events and ends in a fault.
# The targets serial.bin and ram.bin run them in QEMU.
# The output goes to the current folder: `make -f PATH/Makefile` builds anywhere.

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
# Weft's source folder, or the installed manual's, which is PREFIX/share/doc/weft.
WEFT := $(HERE)../..
CORE = $(firstword $(wildcard $(WEFT)/src/core $(WEFT)/../../weft/firmware))
INCLUDE = $(firstword $(wildcard $(WEFT)/include $(WEFT)/../../../include))

CC = arm-none-eabi-gcc
CFLAGS = -std=c99 -mcpu=cortex-m3 -mthumb -Os -g -Wall -Wextra -ffreestanding -ffunction-sections -fdata-sections
LDFLAGS = -nostdlib -T $(HERE)mps2.ld -Wl,--gc-sections
SOURCES = $(wildcard $(HERE)*.c $(CORE)/*.c)
QEMU = qemu-system-arm -M mps2-an385 -display none -no-reboot -icount shift=5,sleep=off

all: stream.elf ring.elf

ring.elf: CFLAGS += -DWEFT_RING=1

# With -idirafter, a prefix such as /usr does not hide the target's own headers.
stream.elf ring.elf: $(SOURCES) $(wildcard $(HERE)*.h $(HERE)*.def $(HERE)*.ld)
	$(CC) $(CPPFLAGS) $(CFLAGS) -I $(HERE) -idirafter $(INCLUDE) $(SOURCES) $(LDFLAGS) -o $@

serial.bin: stream.elf
	$(QEMU) -serial file:$@ -kernel $<

# QEMU's monitor stands in for a debugger. It is told to save the memory once the console shows the fault.
ram.bin: ring.elf
	$(RM) console.txt
	(timeout 60 sh -c 'until grep -qs fault console.txt; do sleep 0.1; done'; \
	    echo 'pmemsave 0x20000000 65536 "$@"'; echo quit) | \
	    $(QEMU) -serial file:console.txt -monitor stdio -kernel $< >/dev/null
