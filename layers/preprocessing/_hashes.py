"""The published hash functions that Keras names, for short inputs."""

from collections.abc import Iterable
from typing import Any

WORD = 2**64
_K0, _K2 = 0xC3A5C85C97CB3127, 0x9AE16A3B2F90404F


def _mix(value: int) -> int:
    value %= WORD
    return value ^ value >> 47


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def farm(data: bytes) -> int:
    """FarmHash's Fingerprint64, up to 7 bytes."""
    size = len(data)
    if size > 7:
        raise ValueError(f"{data!r} is too long")
    if size >= 4:
        factor, tail = _K2 + 2 * size, _number(data[-4:])
        inner = _mix(((size + (_number(data[:4]) << 3)) ^ tail) * factor)
        return _mix((tail ^ inner) * factor) * factor % WORD
    if size:
        front, back = data[0] + (data[size // 2] << 8), size + (data[-1] << 2)
        return _mix(front * _K2 ^ back * _K0) * _K2 % WORD
    return _K2


def sip(data: bytes, first: int, second: int) -> int:
    """SipHash-2-4, up to 7 bytes."""
    seeds = 0x736F6D6570736575, 0x646F72616E646F6D, 0x6C7967656E657261, 0x7465646279746573
    v = [seed ^ key for seed, key in zip(seeds, (first, second) * 2, strict=True)]

    def turn(value: int, bits: int) -> int:
        return (value << bits | value >> 64 - bits) % WORD

    def rounds(count: int) -> None:
        for _ in range(count):
            for a, b, bits in (0, 1, 13), (2, 3, 16), (2, 1, 17), (0, 3, 21):
                v[a] = (v[a] + v[b]) % WORD
                v[b] = turn(v[b], bits) ^ v[a]
                if b == 1:
                    v[a] = turn(v[a], 32)

    block = _number(data) | len(data) << 56
    v[3] ^= block
    rounds(2)
    v[0] ^= block
    v[2] ^= 0xFF
    rounds(4)
    return v[0] ^ v[1] ^ v[2] ^ v[3]


def bucket(token: Any, count: int, salt: Any = None) -> int:
    """An integer is hashed as its decimal digits."""
    data = str(token).encode()
    if salt is None:
        return farm(data) % count
    return sip(data, *((salt, salt) if isinstance(salt, int) else salt)) % count


def cross(features: Iterable[Any]) -> int:
    """TensorFlow's FingerprintCat64 over the features, from its default key."""
    factor, total = 0xC6A4A7935BD1E995, 0xDECAFCAFFE
    for feature in features:
        value = farm(feature.encode()) if isinstance(feature, str) else int(feature)
        total = _mix(_mix((total ^ factor ^ _mix(value * factor) * factor) * factor) * factor)
    return total
