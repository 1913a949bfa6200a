/* Trains a little language model on every device found, and samples from it. Each device ends with
 * the same weights, bit for bit, and writes the same text.
 *
 * The model reads the last few letters, and predicts the next through one hidden layer. */
#include "models.h"

#include <string.h>

static const char text[] =
    "        the same seed gives the same weights on any device. the same weights give the same "
    "logits on any card. the same logits give the same words on any day. a sum has one order on a "
    "laptop and on a server. a draw has one value on a server and on a card. so a run can stop on "
    "one machine and go on on any other. the same ";

enum { LETTERS = 128, CONTEXT = 6, HIDDEN = 64, STEPS = 200, WRITTEN = 90, SEED = 2026 };
enum { LENGTH = sizeof text - 1, EXAMPLES = LENGTH - CONTEXT, INPUTS = CONTEXT * LETTERS };

typedef struct parameter {
    iso_tensor value, gradient, square;
} parameter;

enum { W1, B1, W2, B2, PARAMETERS };

typedef struct activations {
    iso_tensor before, hidden, logits;
} activations;

static parameter new_parameter(run *r, iso_rng *rng, int64_t rows, int64_t columns)
{
    const parameter p = {matrix(r, ISO_F32, rows, columns), matrix(r, ISO_F32, rows, columns),
                         matrix(r, ISO_F32, rows, columns)};
    check(iso_random_normal(r->stream, &p.value, rng, 0, 0.1, NULL));
    check(iso_add(r->stream, &p.square, NUMBER(0), NUMBER(0)));
    return p;
}

static activations new_activations(run *r, int64_t rows)
{
    return (activations){matrix(r, ISO_F32, rows, HIDDEN), matrix(r, ISO_F32, rows, HIDDEN),
                         matrix(r, ISO_F32, rows, LETTERS)};
}

/* Each letter is a row with a single 1. A row of the result is CONTEXT such rows, in a sliding
 * view.
 */
static iso_tensor contexts(const run *r, iso_tensor rows, const char *letters)
{
    static float ones[LENGTH][LETTERS];
    memset(ones, 0, sizeof ones);
    for (int i = 0; i < rows.shape[0]; i++)
        ones[i][(unsigned char)letters[i]] = 1;
    upload(r, rows, ones);
    rows.shape[0] -= CONTEXT - 1;
    rows.shape[1] = INPUTS;
    return rows;
}

static void forward(const run *r, const parameter *p, const activations *a, iso_tensor x)
{
    linear(r, a->before, x, p[W1].value, p[B1].value);
    check(iso_gelu(r->stream, &a->hidden, &a->before));
    linear(r, a->logits, a->hidden, p[W2].value, p[B2].value);
}

/* The gradients of a linear layer's weight, p[0], and of its bias, p[1]. */
static void linear_gradients(const run *r, const parameter *p, iso_tensor x, iso_tensor dy)
{
    const iso_tensor x_transposed = transposed(x);
    check(iso_matmul(r->stream, &p[0].gradient, &x_transposed, &dy));
    check(iso_sum(r->stream, &p[1].gradient, &dy, 1U << 0));
}

/* RMSProp. `spare` has room for any parameter. */
static void update(const run *r, const parameter *p, void *spare)
{
    iso_tensor step = p->value;
    step.data = spare;
    check(iso_multiply(r->stream, &step, &p->gradient, &p->gradient));
    check(iso_fma(r->stream, &p->square, &p->square, NUMBER(0.9), &step));
    check(iso_add(r->stream, &step, &p->square, NUMBER(1e-8)));
    check(iso_rsqrt(r->stream, &step, &step));
    check(iso_multiply(r->stream, &step, &step, &p->gradient));
    check(iso_fma(r->stream, &p->value, &step, NUMBER(-0.02), &p->value));
}

static void train(run *r, const parameter *p)
{
    const activations a = new_activations(r, EXAMPLES);
    const iso_tensor x = contexts(r, matrix(r, ISO_F32, LENGTH - 1, LETTERS), text);
    const iso_tensor targets = row(matrix(r, ISO_U8, 1, EXAMPLES), 0);
    const iso_tensor losses = row(matrix(r, ISO_F32, 1, EXAMPLES), 0);
    const iso_tensor shares = row(matrix(r, ISO_F32, 1, EXAMPLES), 0);
    const iso_tensor loss = row(matrix(r, ISO_F32, 1, 1), 0);
    const iso_tensor w2_transposed = transposed(p[W2].value);
    void *spare = matrix(r, ISO_F32, INPUTS, HIDDEN).data;
    upload(r, targets, (void *)(text + CONTEXT));
    check(iso_divide(r->stream, &shares, NUMBER(1), NUMBER(EXAMPLES)));
    for (int step = 0; step <= STEPS; step++) {
        forward(r, p, &a, x);
        if (step % STEPS == 0) {
            float mean = 0;
            check(iso_cross_entropy(r->stream, &losses, &a.logits, &targets, 1, -1));
            check(iso_mean(r->stream, &loss, &losses, 1U << 0));
            download(r, &mean, loss);
            printf("  loss after %d steps: %.9g\n", step, mean);
        }
        /* Each gradient takes the place of its activation. */
        check(
            iso_cross_entropy_backward(r->stream, &a.logits, &shares, &a.logits, &targets, 1, -1));
        linear_gradients(r, &p[W2], a.hidden, a.logits);
        check(iso_matmul(r->stream, &a.hidden, &a.logits, &w2_transposed));
        check(iso_gelu_gradient(r->stream, &a.before, &a.hidden, &a.before));
        linear_gradients(r, &p[W1], x, a.before);
        for (int i = 0; step < STEPS && i < PARAMETERS; i++)
            update(r, &p[i], spare);
    }
}

static void write_text(run *r, const parameter *p)
{
    const activations a = new_activations(r, 1);
    const iso_tensor rows = matrix(r, ISO_F32, CONTEXT, LETTERS);
    const iso_tensor token = row(matrix(r, ISO_I64, 1, 1), 0);
    char letters[CONTEXT + WRITTEN + 1] = {0};
    memset(letters, ' ', CONTEXT);
    for (int i = 0; i < WRITTEN; i++) {
        forward(r, p, &a, contexts(r, rows, letters + i));
        letters[CONTEXT + i] = (char)draw(r, token, a.logits, SEED, i, 0.8);
    }
    printf("  it writes: %s\n", letters + strspn(letters, " "));
}

static uint64_t train_and_sample(run *r, const void *unused)
{
    (void)unused;
    iso_rng *rng = NULL;
    check(iso_rng_create(&rng, r->device, "philox", SEED, NULL));
    const int64_t shapes[][2] = {{INPUTS, HIDDEN}, {1, HIDDEN}, {HIDDEN, LETTERS}, {1, LETTERS}};
    parameter p[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++)
        p[i] = new_parameter(r, rng, shapes[i][0], shapes[i][1]);
    train(r, p);
    write_text(r, p);
    check(iso_rng_destroy(rng));

    static float values[INPUTS * HIDDEN];
    uint64_t hash = empty_digest;
    for (int i = 0; i < PARAMETERS; i++) {
        download(r, values, p[i].value);
        hash = digest_bytes(hash, values, (size_t)(shapes[i][0] * shapes[i][1]) * sizeof(float));
    }
    return hash;
}

int main(void) { return on_each_device(train_and_sample, NULL); }
