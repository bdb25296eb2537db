"""JSON texts on which languages' own encoders disagree with canonical JSON."""

import json
import math
import random
import struct


def _generate_doubles() -> str:
    rng = random.Random(0)
    random_bit_patterns = struct.unpack("2000d", rng.randbytes(16_000))
    typical_values = [rng.random() * 10 ** rng.randint(-6, 18) for _ in range(2000)]
    # The next two lists include doubles halfway between two equally short decimal forms.
    powers_of_two = [2.0**power for power in range(-1074, 1024)]
    quarter_steps = [2.0**50 + step / 4 for step in range(40)]
    finite_values = filter(
        math.isfinite, [*random_bit_patterns, *typical_values, *powers_of_two, *quarter_steps]
    )
    return f"[{','.join(f'{value:.17e}' for value in finite_values)}]"


VECTORS = {
    "non-ascii": '["é", "e\u0301", "日本語", "\u2028\u2029", "\ufeff\ufffd", "\\u00E9"]',
    "astral": '["😀", "\\ud83d\\ude00", "\U0010ffff"]',
    # A sort by UTF-16 code unit puts the emoji before U+FF5E. JavaScript puts "9" before "10".
    "key-order": '{"😀": 1, "～": 2, "é": 3, "a": 4, "Z": 5, "9": 6, "10": 7, "": 8, "\\n": 9}',
    "markup": r'["<a href=\"x\">&amp;</a>", "\/", "\\", "it' + "'" + r's", "\":", {"a:\\": ":"}]',
    "control": json.dumps("".join(map(chr, [*range(0x20), 0x7F, 0x80, 0x9F]))),
    "floats": "[1.0, 1.50, 1E2, 1e15, 1e16, 1.5e300, 0.0001, 0.00001, 1e-7, 5e-324, 1e-999, 1e23]",
    "zeros": "[0, -0, 0.0, -0.0, 0e0, -1.0]",
    "integers": f"[9007199254740993, -9223372036854775809, {2**64}, {10**21}, {10**40 + 1}]",
    "doubles": _generate_doubles(),
    "shapes": '[[], {}, [[null]], true, false, {"b": {"d": 1, "c": 2}, "a": {"rawJSON": "1"}}]',
}
