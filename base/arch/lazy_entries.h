// Assembler text for exported functions that are only a jump, and so suit any argument types.
//
// After it, `entry NAME` defines one. Its slot holds its target and its name. The first use finds
// the target empty and asks `void* bind(const char* name)`, with the integer argument registers
// saved: such a function takes no floating-point argument.
#pragma once

#define UMA_LAZY_ENTRIES(bind)                    \
  ".pushsection .text\n"                          \
  ".type dispatch, @function\n"                   \
  "dispatch:\n"                                   \
  ".cfi_startproc\n"                              \
  "movq (%r11), %rax\n"                           \
  "testq %rax, %rax\n"                            \
  "jz 1f\n"                                       \
  "jmp *%rax\n"                                   \
  "1:\n"                                          \
  ".irp saved, rdi, rsi, rdx, rcx, r8, r9, r11\n" \
  "pushq %\\saved\n"                              \
  ".cfi_adjust_cfa_offset 8\n"                    \
  ".endr\n"                                       \
  "movq 8(%r11), %rdi\n"                          \
  "call " #bind                                   \
  "\n"                                            \
  ".irp saved, r11, r9, r8, rcx, rdx, rsi, rdi\n" \
  "popq %\\saved\n"                               \
  ".cfi_adjust_cfa_offset -8\n"                   \
  ".endr\n"                                       \
  "movq %rax, (%r11)\n"                           \
  "jmp *%rax\n"                                   \
  ".cfi_endproc\n"                                \
  ".size dispatch, . - dispatch\n"                \
  ".macro entry name\n"                           \
  ".pushsection .rodata\n"                        \
  ".Lname_\\name: .asciz \"\\name\"\n"            \
  ".popsection\n"                                 \
  ".pushsection .data\n"                          \
  ".balign 8\n"                                   \
  ".Lslot_\\name: .quad 0, .Lname_\\name\n"       \
  ".popsection\n"                                 \
  ".globl \\name\n"                               \
  ".type \\name, @function\n"                     \
  "\\name:\n"                                     \
  ".cfi_startproc\n"                              \
  "endbr64\n"                                     \
  "leaq .Lslot_\\name(%rip), %r11\n"              \
  "jmp dispatch\n"                                \
  ".cfi_endproc\n"                                \
  ".size \\name, . - \\name\n"                    \
  ".endm\n"
