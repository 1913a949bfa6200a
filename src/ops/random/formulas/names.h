/* gauss_real.h, floats.h and torch_real.h are each included once for float32 and once for float64
 * (see math/real.h). Within them, each name below stands for its version of the current type:
 * `scaled` is scaled_f32 or scaled_f64. Other files write the suffix. */
#pragma once

#define vreal_pair R(pair)

/* gauss_real.h */
#define box_muller R(box_muller)
#define box_muller_phase R(box_muller_phase)
#define centre_terms R(centre_terms)
#define cosine_terms R(cosine_terms)
#define log_terms R(log_terms)
#define minus_two_log R(minus_two_log)
#define quantile_centre R(quantile_centre)
#define quantile_tail R(quantile_tail)
#define quantiles R(quantiles)
#define sine_terms R(sine_terms)
#define tail_terms R(tail_terms)

/* floats.h */
#define both_rounded R(both_rounded)
#define bounded R(bounded)
#define jax_finish R(jax_finish)
#define jax_normals R(jax_normals)
#define jax_uniforms R(jax_uniforms)
#define jax_unit R(jax_unit)
#define on_line R(on_line)
#define philox_normals R(philox_normals)
#define philox_truncated R(philox_truncated)
#define philox_uniform R(philox_uniform)
#define random_floats R(random_floats)
#define scaled R(scaled)
#define tf_normals R(tf_normals)
#define tf_scaled R(tf_scaled)
#define tf_unit R(tf_unit)

/* torch_real.h */
#define curand_item R(curand_item)
#define torch_floats R(torch_floats)
#define torch_number R(torch_number)
#define torch_uniform R(torch_uniform)
#define twister_unit R(twister_unit)
