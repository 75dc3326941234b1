// A typed reader of the messages on the port `identity`.
// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/attributes.h>
#include <gnuradio/fssei/fields.h>
#include <pmt/pmt.h>

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef gnuradio_fssei_EXPORTS
#define FSSEI_API __GR_ATTR_EXPORT
#else
#define FSSEI_API __GR_ATTR_IMPORT
#endif

namespace gr::fssei {

#define FSSEI_ENUMERATOR(name) name,
#define FSSEI_MEMBER(name, ...) __VA_ARGS__ name{};

enum class verdict_t { FSSEI_VERDICTS(FSSEI_ENUMERATOR) };

struct candidate {
    FSSEI_CANDIDATE_FIELDS(FSSEI_MEMBER)
};

//! One member for each field of the record: fields.h lists them. Null is an empty optional.
struct identification {
    FSSEI_IDENTIFICATION_FIELDS(FSSEI_MEMBER)
};

#undef FSSEI_ENUMERATOR
#undef FSSEI_MEMBER

class FSSEI_API malformed_message : public std::runtime_error
{
public:
    using std::runtime_error::runtime_error;
};

/*!
 * Reads a dictionary from `identity`, or a PDU from `bursts`. Other keys are ignored.
 *
 * \throws malformed_message naming the field that is missing or of the wrong type. Catch it in a
 * message handler: an exception that leaves one ends its block.
 */
FSSEI_API identification read_identification(const pmt::pmt_t& message);

FSSEI_API const char* to_string(verdict_t verdict);

} // namespace gr::fssei
