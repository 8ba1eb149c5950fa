# Builds stream.elf, which sends its trace as it runs, and ring.elf, which keeps the last events and ends in a fault.
# The output goes to the current folder: `make -f PATH/Makefile` builds anywhere.

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
WEFT := $(HERE)../..

CC = arm-none-eabi-gcc
CFLAGS = -std=c99 -mcpu=cortex-m3 -mthumb -Os -g -Wall -Wextra -ffreestanding -ffunction-sections -fdata-sections
LDFLAGS = -nostdlib -T $(HERE)mps2.ld -Wl,--gc-sections
SOURCES = $(wildcard $(HERE)*.c $(WEFT)/src/core/*.c)

all: stream.elf ring.elf

ring.elf: CFLAGS += -DWEFT_RING=1

stream.elf ring.elf: $(SOURCES) $(wildcard $(HERE)*.h $(HERE)*.def $(HERE)*.ld)
	$(CC) $(CFLAGS) -I $(HERE) -I $(WEFT)/include $(SOURCES) $(LDFLAGS) -o $@
