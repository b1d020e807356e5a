/* Include this in the one file that defines `bool on_block(number, sp, the word at %gs:32)`. False diverts the copy. */

/* Called by a copy with its block's number on the stack, above which it has stepped over the red zone. The library is
   compiled to use general registers only, so those and the flags are all there is to keep. */
extern char hook[] __attribute__((visibility("hidden")));
__asm__(".text\nhook:\n"
        "push %rax\nlahf\nseto %al\npush %rax\n"
        "push %rcx\npush %rdx\npush %rsi\npush %rdi\npush %r8\npush %r9\npush %r10\npush %r11\npush %rbx\n"
        "mov 96(%rsp), %edi\nlea 232(%rsp), %rsi\nmov %gs:32, %rdx\n"
        "mov %rsp, %rbx\nand $-16, %rsp\ncall on_block\nmov %rbx, %rsp\n"
        "test %al, %al\njnz 1f\naddq $2, 88(%rsp)\n"
        "1: pop %rbx\npop %r11\npop %r10\npop %r9\npop %r8\npop %rdi\npop %rsi\npop %rdx\npop %rcx\n"
        "pop %rax\nadd $127, %al\nsahf\npop %rax\nret $136");
