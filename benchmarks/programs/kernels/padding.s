.section .text.unlikely, "ax"
.skip 16
