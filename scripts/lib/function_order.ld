/* The compiler's small helpers have no names for function_order.txt to list, and would be spread over the whole program. */
SECTIONS { .text.unnamed : { *(.text..L*) } } INSERT BEFORE .text;
