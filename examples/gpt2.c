/* GPT-2 on isobit alone. It prints the same sampled token ids on every device found.
 *
 *     gpt2 model.safetensors SEED COUNT TOKEN...
 *
 * The file has float32 weights, as those of openai-community/gpt2 do. The tokens are the prompt. */
#include "models.h"

#include <string.h>

enum { HEAD = 64, MOST_LAYERS = 48, MOST_HEADER_BYTES = 1 << 24, MOST_EXTENT = 1 << 20 };

/* A safetensors file is the length of a JSON header, that header, and then the tensors. */
typedef struct request {
    FILE *file;
    char *header;
    long header_bytes;
    int64_t seed, count, prompt_length;
    char **prompt;
} request;

typedef struct affine {
    iso_tensor weight, bias;
} affine;

typedef struct layer {
    affine ln_1, qkv, mix, ln_2, up, down;
    iso_tensor cache; /* a row for each token: its query, its key and its value */
} layer;

typedef struct model {
    int layers;
    iso_tensor tokens, places;
    layer layer[MOST_LAYERS];
    affine ln_f;
    iso_tensor x, normed, mixed, wide, logits;
} model;

static int64_t number(const char *text, int64_t most)
{
    char *end = NULL;
    const long long value = strtoll(text, &end, 10);
    if (end == text || *end || value < 0 || value > most)
        fail(text, "is not a whole number that the model can take there");
    return value;
}

/* The header's entry whose name ends so. Some files start each name with "transformer.". */
static const char *entry(const request *q, const char *name)
{
    char key[80];
    snprintf(key, sizeof key, "%s\":", name);
    return strstr(q->header, key);
}

static const char *field(const char *entry, const char *key)
{
    const char *found = strstr(entry, key);
    return found && found < strchr(entry, '}') ? found + strlen(key) : NULL;
}

/* A vector of the file becomes a matrix of one row. */
static iso_tensor load(run *r, const request *q, const char *name)
{
    const char *found = entry(q, name);
    const char *shape = found ? field(found, "\"shape\":[") : NULL;
    const char *offset = found ? field(found, "\"data_offsets\":[") : NULL;
    if (!shape || !offset || !field(found, "\"dtype\":\"F32\""))
        fail(name, "is not among the file's float32 tensors");
    char *end = NULL;
    const long first = strtol(shape, &end, 10);
    const long rows = *end == ',' ? first : 1;
    const long columns = *end == ',' ? strtol(end + 1, NULL, 10) : first;
    if (rows < 1 || columns < 1 || rows > MOST_EXTENT || columns > MOST_EXTENT)
        fail(name, "has a wrong shape");
    const size_t count = (size_t)(rows * columns);
    float *values = malloc(count * sizeof *values);
    if (!values || fseek(q->file, 8 + q->header_bytes, SEEK_SET) ||
        fseek(q->file, strtol(offset, NULL, 10), SEEK_CUR) ||
        fread(values, sizeof *values, count, q->file) != count)
        fail(name, "cannot be read");
    const iso_tensor tensor = matrix(r, ISO_F32, rows, columns);
    upload(r, tensor, values);
    free(values);
    return tensor;
}

/* A part of the layer of that index, or with -1 of the model itself. */
static affine load_affine(run *r, const request *q, int index, const char *part)
{
    char prefix[16] = "";
    char names[2][64];
    if (index >= 0)
        snprintf(prefix, sizeof prefix, "h.%d.", index);
    snprintf(names[0], sizeof *names, "%s%s.weight", prefix, part);
    snprintf(names[1], sizeof *names, "%s%s.bias", prefix, part);
    return (affine){load(r, q, names[0]), row(load(r, q, names[1]), 0)};
}

static bool has_layer(const request *q, int index)
{
    char name[32];
    snprintf(name, sizeof name, "h.%d.ln_1.weight", index);
    return entry(q, name);
}

static void load_model(run *r, const request *q, model *m)
{
    m->tokens = load(r, q, "wte.weight");
    m->places = load(r, q, "wpe.weight");
    const int64_t width = m->tokens.shape[1];
    if (width % HEAD || has_layer(q, MOST_LAYERS))
        fail("the model", "needs heads of 64, and at most 48 layers");
    for (m->layers = 0; has_layer(q, m->layers); m->layers++) {
        const int i = m->layers;
        m->layer[i] = (layer){load_affine(r, q, i, "ln_1"),
                              load_affine(r, q, i, "attn.c_attn"),
                              load_affine(r, q, i, "attn.c_proj"),
                              load_affine(r, q, i, "ln_2"),
                              load_affine(r, q, i, "mlp.c_fc"),
                              load_affine(r, q, i, "mlp.c_proj"),
                              matrix(r, ISO_F32, m->places.shape[0], 3 * width)};
    }
    m->ln_f = load_affine(r, q, -1, "ln_f");
    m->x = matrix(r, ISO_F32, 1, width);
    m->normed = matrix(r, ISO_F32, 1, width);
    m->mixed = matrix(r, ISO_F32, 1, width);
    m->wide = matrix(r, ISO_F32, 1, 4 * width);
    m->logits = matrix(r, ISO_F32, 1, m->tokens.shape[0]);
}

static void normalize(const run *r, const model *m, const affine *a)
{
    const iso_tensor weight = row(a->weight, 0);
    check(iso_layer_norm(r->stream, &m->normed, &m->x, &weight, &a->bias, 1e-5));
}

/* x += input weight + bias */
static void add_to_x(const run *r, const model *m, iso_tensor input, const affine *a)
{
    linear(r, m->normed, input, a->weight, a->bias);
    check(iso_add(r->stream, &m->x, &m->x, &m->normed));
}

/* Views `length` rows of the cache's width as (1, heads, length, HEAD). */
static iso_tensor heads(const model *m, float *data, int64_t length)
{
    const int64_t width = m->x.shape[1];
    return (iso_tensor){
        data, m->x.device, ISO_F32, 4, {1, width / HEAD, length, HEAD}, {0, HEAD, 3 * width, 1}};
}

static void attend(const run *r, const model *m, const layer *l, int64_t place)
{
    const int64_t width = m->x.shape[1];
    iso_tensor newest = l->cache;
    newest.data = row(l->cache, place).data;
    newest.shape[0] = 1;
    linear(r, newest, m->normed, l->qkv.weight, l->qkv.bias);
    const iso_tensor q = heads(m, newest.data, 1);
    const iso_tensor k = heads(m, (float *)l->cache.data + width, place + 1);
    const iso_tensor v = heads(m, (float *)l->cache.data + 2 * width, place + 1);
    const iso_tensor y = heads(m, m->mixed.data, 1);
    check(iso_attention(r->stream, &y, NULL, &q, &k, &v, 0.125, NULL));
}

static void forward(const run *r, const model *m, int64_t token, int64_t place)
{
    const iso_tensor embeddings[] = {row(m->tokens, token), row(m->places, place)};
    check(iso_add(r->stream, &m->x, &embeddings[0], &embeddings[1]));
    for (const layer *l = m->layer; l < m->layer + m->layers; l++) {
        normalize(r, m, &l->ln_1);
        attend(r, m, l, place);
        add_to_x(r, m, m->mixed, &l->mix);
        normalize(r, m, &l->ln_2);
        linear(r, m->wide, m->normed, l->up.weight, l->up.bias);
        check(iso_gelu_tanh(r->stream, &m->wide, &m->wide));
        add_to_x(r, m, m->wide, &l->down);
    }
    normalize(r, m, &m->ln_f);
    const iso_tensor unembedding = transposed(m->tokens);
    check(iso_matmul(r->stream, &m->logits, &m->normed, &unembedding));
}

/* Gives a digest of the logits of every token that it draws. */
static uint64_t generate(run *r, const void *argument)
{
    static model m;
    const request *q = argument;
    load_model(r, q, &m);
    const int64_t vocabulary = m.tokens.shape[0];
    if (q->prompt_length + q->count > m.places.shape[0])
        fail("the prompt and the count", "are more tokens than the model has places for");
    const iso_tensor slot = row(matrix(r, ISO_I64, 1, 1), 0);
    float *logits = malloc((size_t)vocabulary * sizeof *logits);
    if (!logits)
        fail("memory", "has run out");
    uint64_t hash = empty_digest;
    int64_t token = 0;
    printf("  tokens:");
    for (int64_t place = 0; place < q->prompt_length + q->count; place++) {
        if (place)
            forward(r, &m, token, place - 1);
        if (place < q->prompt_length) {
            token = number(q->prompt[place], vocabulary - 1);
        } else {
            token = draw(r, slot, m.logits, q->seed, place, 1);
            download(r, logits, m.logits);
            hash = digest_bytes(hash, logits, (size_t)vocabulary * sizeof *logits);
        }
        printf(" %" PRId64, token);
    }
    printf("\n");
    free(logits);
    return hash;
}

int main(int argc, char **argv)
{
    if (argc < 5)
        fail("usage:", "gpt2 model.safetensors SEED COUNT TOKEN...");
    request q = {.seed = number(argv[2], INT64_MAX),
                 .count = number(argv[3], MOST_EXTENT),
                 .prompt_length = argc - 4,
                 .prompt = argv + 4,
                 .file = fopen(argv[1], "rb")};
    uint64_t bytes = 0;
    if (!q.file || fread(&bytes, sizeof bytes, 1, q.file) != 1 || bytes > MOST_HEADER_BYTES)
        fail(argv[1], "cannot be opened as a safetensors file");
    q.header_bytes = (long)bytes;
    q.header = calloc(bytes + 1, 1);
    if (!q.header || fread(q.header, 1, bytes, q.file) != bytes)
        fail(argv[1], "has no whole header");
    const int status = on_each_device(generate, &q);
    free(q.header);
    fclose(q.file);
    return status;
}
