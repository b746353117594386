"""An HTTP POST to a user's URL, which connects only to addresses that the policy allows."""

import asyncio
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from ipaddress import ip_address

import httpx2

from assessments.integrations.models.webhooks import DeliveryError
from assessments.integrations.services.addresses import IpAddress, check_addresses

# From the start of name resolution to the end of the response's headers.
TIMEOUT_SECONDS = 15
# For each address except the last, which has the remaining time.
CONNECT_TIMEOUT_SECONDS = 4
MAX_RETRY_AFTER_DIGITS = 9


@dataclass(frozen=True)
class PostResult:
    # None for a 2xx response.
    error: DeliveryError | None
    status_code: int | None = None
    retry_after_seconds: int = 0


def post_message(
    url: str, body: bytes, headers: dict[str, str], *, allow_private: bool
) -> PostResult:
    """POST `body` to `url`. It uses no proxy, follows no redirect and reads no response body."""
    # httpx's timeouts apply to each read, so only cancellation can bound the whole request. The
    # loop gets its own thread, because the caller's may already run one.
    coroutine = _post_with_timeout(httpx2.URL(url), body, headers, allow_private)
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(asyncio.run, coroutine).result()


async def resolve_host(host: str) -> list[IpAddress]:
    """Return the distinct addresses of `host`, in the resolver's order of preference."""
    entries = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in entries))


async def _post_with_timeout(
    url: httpx2.URL, body: bytes, headers: dict[str, str], allow_private: bool
) -> PostResult:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            try:
                addresses = await resolve_host(url.raw_host.decode())
            except OSError, UnicodeError:
                return PostResult(DeliveryError.DNS)
            is_https = url.scheme == "https"
            if error := check_addresses(addresses, is_https=is_https, allow_private=allow_private):
                return PostResult(error)
            for address in addresses[:-1]:
                try:
                    return await _send_request(url, address, body, headers, CONNECT_TIMEOUT_SECONDS)
                except httpx2.ConnectError, httpx2.ConnectTimeout:
                    continue
            return await _send_request(url, addresses[-1], body, headers, None)
    except TimeoutError, httpx2.TimeoutException:
        return PostResult(DeliveryError.TIMEOUT)
    except (httpx2.TransportError, OSError) as error:
        return PostResult(DeliveryError.TLS if _is_tls_error(error) else DeliveryError.CONNECTION)


async def _send_request(
    url: httpx2.URL,
    address: IpAddress,
    body: bytes,
    headers: dict[str, str],
    connect_timeout: float | None,
) -> PostResult:
    """Connect to the checked `address`, so that no second resolution can return another."""
    request = httpx2.Request(
        "POST",
        url.copy_with(host=str(address)),
        content=body,
        headers={**headers, "Host": url.netloc.decode()},
        # The certificate is verified against `sni_hostname`.
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": connect_timeout}},
    )
    # Unlike a client, a transport reads no proxy variable and logs no URL, which may hold a token.
    async with httpx2.AsyncHTTPTransport() as transport:
        response = await transport.handle_async_request(request)
        await response.aclose()
    if response.is_success:
        return PostResult(None, response.status_code)
    retry_after = response.headers.get("Retry-After", "")
    return PostResult(
        DeliveryError.REDIRECT if response.is_redirect else DeliveryError.HTTP_STATUS,
        response.status_code,
        int(retry_after[:MAX_RETRY_AFTER_DIGITS]) if retry_after.isdecimal() else 0,
    )


def _is_tls_error(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error is not None
