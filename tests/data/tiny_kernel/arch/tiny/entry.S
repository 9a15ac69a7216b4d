/* SPDX-License-Identifier: MIT */
	.text
	.globl _text, _stext, _etext, asm_exc_tiny
_text:
_stext:
	nop
	.balign 16
asm_exc_tiny:
	nop /* at: asm_exc_tiny */
	nop
	.balign 16

	/* The linker puts this section after the rest of the code. */
	.section .text_end, "ax"
_etext:
	nop

	.section .note.GNU-stack, ""
