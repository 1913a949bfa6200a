/* The constants of attention's order. They decide result bits. */
#pragma once

enum {
    ATTENTION_BLOCK = 128,    /* places whose logits raise `top` together */
    ATTENTION_SEGMENT = 1024, /* places, or queries, in one chain */
    ATTENTION_SUMS = 8,       /* interleaved sums of a segment's weights */
    ATTENTION_SEGMENT_BLOCKS = ATTENTION_SEGMENT / ATTENTION_BLOCK,
};
