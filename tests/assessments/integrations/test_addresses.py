"""The address policy, as a pure function of resolved addresses. Nothing here opens a socket."""

from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given, settings, strategies

from assessments.integrations.services.addresses import check_addresses
from assessments.integrations.services.endpoints import check_target_url
from scoring.errors import InputError

PUBLIC = "8.8.8.8 172.32.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808"
PRIVATE = """127.0.0.1 127.255.0.9 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 ::1
    fd12::1 fc00::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1"""
FORBIDDEN = """169.254.169.254 169.254.0.1 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe fe80::1
    fe80::1%eth0 0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0 224.0.0.1 ff02::1 ff0e::1 255.255.255.255
    240.0.0.1 192.0.2.1 198.18.0.1 fec0::1 ::10.0.0.1 ::ffff:0:10.0.0.1 2002:a00:1::1 2001::1
    2001:db8::1 64:ff9b:1::a00:1 100.100.100.200 168.63.129.16 fd00:ec2::254 fd20:ce::254"""


def check_texts(*texts, is_https=True, allow_private=False):
    return check_addresses(map(ip_address, texts), is_https=is_https, allow_private=allow_private)


@pytest.mark.parametrize("address", PUBLIC.split())
def test_public_address_is_allowed_over_https_only(address):
    assert check_texts(address) is None
    assert check_texts(address, is_https=False, allow_private=True) == "https_required"


@pytest.mark.parametrize("address", PRIVATE.split())
def test_private_address_needs_permission(address):
    assert check_texts(address) == "private_address"
    assert check_texts(address, is_https=False, allow_private=True) is None


@pytest.mark.parametrize("address", FORBIDDEN.split())
def test_forbidden_address_is_refused_despite_permission(address):
    assert check_texts(address, allow_private=True) == "forbidden_address"


def test_one_refused_address_refuses_the_host():
    assert check_texts("8.8.8.8", "::1") == "private_address"


@settings(max_examples=200, derandomize=True, deadline=None)
@given(strategies.ip_addresses(v=4), strategies.booleans())
def test_embedded_ipv4_address_has_the_same_result(address, allow_private):
    expected = check_texts(address, allow_private=allow_private)
    for prefix in ("::ffff:", "64:ff9b::"):
        embedded = IPv6Address(f"{prefix}{address}")
        assert check_texts(embedded, allow_private=allow_private) == expected


@pytest.mark.parametrize(
    "url",
    [
        *("", "school.invalid/hook", "ftp://school.invalid/", "file:///etc/hosts", "https:///hook"),
        *("https://a:b@school.invalid/", "https://school.invalid:0/", "https://school.invalid:x/"),
        *("https://school.invalid:70000/", "https://school.invalid/\r\nX: y", "https://a b/"),
        *("https://[fe80::1]/", "https://[::1%25lo]/", "https://a/" + "b" * 2000),
    ],
)
def test_unusable_url_is_refused(url):
    with pytest.raises(InputError):
        check_target_url(url)
