"""The policy for the IP addresses that an outgoing request may connect to. It does no I/O."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from assessments.integrations.models.webhooks import DeliveryError

IpAddress = IPv4Address | IPv6Address

# The last 32 bits of these addresses are the IPv4 address that a packet reaches (RFC 6052).
NAT64_NETWORK = ip_network("64:ff9b::/96")
# What an administrator can allow: loopback, RFC 1918, shared address space and unique local.
PRIVATE_NETWORKS = tuple(
    ip_network(network)
    for network in (
        "127.0.0.0/8",
        "10.0.0.0/8",
        "172.16.0.0/12",
        "192.168.0.0/16",
        "100.64.0.0/10",
        "::1/128",
        "fc00::/7",
    )
)
# Cloud platforms' host services outside the link-local ranges: Alibaba, Azure, AWS, Google.
HOST_SERVICE_NETWORKS = tuple(
    ip_network(network)
    for network in ("100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/32", "fd20:ce::254/128")
)


def check_addresses(
    addresses: Iterable[IpAddress], *, is_https: bool, allow_private: bool
) -> DeliveryError | None:
    """Return why a host that resolved to `addresses` is refused, or None if all are allowed."""
    for address in map(_unwrap_ipv4, addresses):
        if any(address in network for network in HOST_SERVICE_NETWORKS):
            return DeliveryError.FORBIDDEN_ADDRESS
        if any(address in network for network in PRIVATE_NETWORKS):
            if not allow_private:
                return DeliveryError.PRIVATE_ADDRESS
        elif not _is_public_unicast(address):
            return DeliveryError.FORBIDDEN_ADDRESS
        elif not is_https:
            return DeliveryError.HTTPS_REQUIRED
    return None


def parse_address(host: str) -> IpAddress | None:
    """Return the address that `host` spells, or None if it is a name."""
    try:
        return ip_address(host)
    except ValueError:
        return None


def _unwrap_ipv4(address: IpAddress) -> IpAddress:
    if isinstance(address, IPv4Address):
        return address
    if address in NAT64_NETWORK:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address


def _is_public_unicast(address: IpAddress) -> bool:
    # `is_global` is true for multicast, site-local and IPv4-compatible addresses. It is false for
    # the 6to4 and Teredo tunnels.
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or is_site_local)
