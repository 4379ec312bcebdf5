"""Gives kernels the size of cluster that __cluster_dims__ asks for.

Clang accepts its own attribute for that, but leaves it out of PTX. So the macro is an annotation.
"""

import re

NAME = r'@(?:"[^"]*"|[-\w.$]+)'
MARK = re.compile(rf'^({NAME}) = .* c"uma_cluster_dims\\00"', re.MULTILINE)


def add_cluster_sizes(code: str) -> str:
    """`code` is LLVM IR."""
    if not (mark := MARK.search(code)):
        return code
    annotation = rf"\{{ ptr ({NAME}), ptr {re.escape(mark[1])}, ptr {NAME}, i32 \d+, ptr ({NAME})"
    for kernel, arguments in re.findall(annotation, code):
        (values,) = re.findall(rf"^{re.escape(arguments)} = .*?\}} \{{(.*?)\}}", code, re.MULTILINE)
        size = ",".join([*re.findall(r"i\d+ (\d+)", values), "1", "1"][:3])
        head = rf"^define .*? {re.escape(kernel)}\(.*\) [\w ]*#\d+"
        code = re.sub(head, rf'\g<0> "nvvm.cluster_dim"="{size}"', code, flags=re.MULTILINE)
    return code
