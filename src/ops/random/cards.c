#include "ops/random/cards.h"

#include "runtime/status.h"
#include "ops/random/torch_plan.h"

#include <ctype.h>
#include <string.h>

/* Names are as `simplify` leaves them. The longer ones are the driver's. */
static const struct {
    const char *names;
    uint64_t sm_count, threads_per_sm;
} cards[] = {
    {" p100 p100pcie16gb ", 56, 2048},
    {" v100 v100sxm216gb v100sxm232gb v100pcie16gb v100pcie32gb ", 80, 2048},
    {" t4 ", 40, 1024},
    {" a100 a100sxm440gb a100sxm480gb a100pcie40gb a10080gbpcie ", 108, 2048},
    {" a30 ", 56, 2048},
    {" a10 ", 72, 1536},
    {" a10g ", 80, 1536},
    {" a40 rtxa6000 rtx3090ti rtx5080 ", 84, 1536},
    {" l4 ", 58, 1536},
    {" l40 l40s rtx6000ada rtx6000adageneration ", 142, 1536},
    {" h100 h100sxm h10080gbhbm3 h100nvl h200 ", 132, 2048},
    {" h100pcie ", 114, 2048},
    {" b200 ", 148, 2048},
    {" rtx2080ti ", 68, 1024},
    {" rtx3060 ", 28, 1536},
    {" rtx3070 rtx4070 ", 46, 1536},
    {" rtx3080 rtx308010gb ", 68, 1536}, /* the driver calls both sizes RTX 3080 */
    {" rtx308012gb ", 70, 1536},
    {" rtx3080ti ", 80, 1536},
    {" rtx3090 ", 82, 1536},
    {" rtx4060 ", 24, 1536},
    {" rtx4060ti ", 34, 1536},
    {" rtx4070ti ", 60, 1536},
    {" rtx4080 ", 76, 1536},
    {" rtx4090 ", 128, 1536},
    {" rtx5090 ", 170, 1536},
};

enum { NAME_BYTES = 64 };

/* Its letters and digits in lower case, without the maker's and the brand's, between spaces. */
static const char *simplify(const char *name, char text[NAME_BYTES])
{
    static const char *const brands[] = {"nvidia", "geforce", "tesla"};
    size_t used = 1;
    for (; *name && used < NAME_BYTES - 2; name++)
        if (isalnum((unsigned char)*name))
            text[used++] = (char)(*name | 0x20);
    memcpy(text + used, " ", 2);
    for (size_t i = 0; i < ISO_COUNT(brands); i++)
        if (strncmp(text + 1, brands[i], strlen(brands[i])) == 0)
            text += strlen(brands[i]);
    *text = ' ';
    return text;
}

static iso_status look_up(iso_rng_options *o)
{
    if (o->sm_count || o->threads_per_sm)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "give card, or sm_count and threads_per_sm, but not both");
    char text[NAME_BYTES];
    const char *name = simplify(o->card, text);
    for (size_t i = 0; i < ISO_COUNT(cards); i++) {
        if (strstr(cards[i].names, name)) {
            o->sm_count = cards[i].sm_count;
            o->threads_per_sm = cards[i].threads_per_sm;
            return ISO_OK;
        }
    }
    return ISO_FAIL(ISO_ERR_ARGUMENT,
                    "the card is \"%.64s\", which is not a known one, such as A100, H100 or RTX "
                    "4090; give its sm_count and threads_per_sm instead",
                    o->card);
}

iso_status iso_card_capacity(const iso_rng_options *options, uint64_t *capacity)
{
    iso_rng_options o = *options;
    if (o.card)
        ISO_TRY(look_up(&o));
    if (!o.sm_count && !o.threads_per_sm)
        return *capacity ? ISO_OK
                         : ISO_FAIL(ISO_ERR_ARGUMENT,
                                    "torch's stream depends on the card; give the option card, "
                                    "such as \"H100\", or sm_count and threads_per_sm");
    if (o.sm_count < 1 || o.sm_count > 4096 || o.threads_per_sm < TORCH_BLOCK ||
        o.threads_per_sm > 4096)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "sm_count is %" PRIu64 " and threads_per_sm is %" PRIu64
                        "; they must be from 1 and from %d, and at most 4096",
                        o.sm_count, o.threads_per_sm, TORCH_BLOCK);
    *capacity = o.sm_count * (o.threads_per_sm / TORCH_BLOCK) * TORCH_BLOCK;
    return ISO_OK;
}
