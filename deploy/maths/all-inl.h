// All of the per-pixel maths, in the order in which the files need each other. See README.md.
// clang-format off
#include "deploy/maths/small_algebra-inl.h"
#include "deploy/maths/species-inl.h"
#include "deploy/maths/mixture-inl.h"
#include "deploy/maths/normal_equations-inl.h"
#include "deploy/maths/bounded_search-inl.h"
#include "deploy/maths/estimates-inl.h"
#include "deploy/maths/write_estimates-inl.h"
#include "deploy/maths/starts-inl.h"
#include "deploy/maths/shared_lifetimes-inl.h"
#include "deploy/maths/closed_forms-inl.h"
#include "deploy/maths/network_ends-inl.h"
// clang-format on
