# The boot sector of the booted host's nodes. Two levels of emulation are too slow for Linux,
# so a node only prints a line on its serial port, and turns off when its power button is pressed.
	.code16
	.set SERIAL, 0x3f8
	.set SERIAL_STATUS, 0x3fd
	.set SERIAL_READY, 1 << 5
	.set SECOND_PIC_MASK, 0xa1
	.set ACPI_INTERRUPT, 1 << 1	# IRQ 9
	# The ACPI registers, where QEMU's firmware puts them.
	.set PM1_STATUS, 0x600
	.set PM1_ENABLE, 0x602
	.set PM1_CONTROL, 0x604
	.set POWER_BUTTON, 1 << 8
	.set POWER_OFF, 1 << 13

	xor %ax, %ax
	mov %ax, %ds
	cld

	# The button is polled, so its interrupt is masked.
	in $SECOND_PIC_MASK, %al
	or $ACPI_INTERRUPT, %al
	out %al, $SECOND_PIC_MASK
	mov $PM1_ENABLE, %dx
	mov $POWER_BUTTON, %ax
	out %ax, %dx

	mov $greeting, %si
	mov $(greeting_end - greeting), %cx
print:
	mov $SERIAL_STATUS, %dx
	in %dx, %al
	test $SERIAL_READY, %al
	jz print
	mov $SERIAL, %dx
	outsb
	loop print

poll:
	sti
	hlt	# until the next tick of the timer
	mov $PM1_STATUS, %dx
	in %dx, %ax
	test $POWER_BUTTON, %ax
	jz poll

	mov $PM1_CONTROL, %dx
	mov $POWER_OFF, %ax
	out %ax, %dx
	jmp poll

greeting:
	.ascii "the node has booted\r\n"
greeting_end:

	.org 510
	.word 0xaa55
