//! NCCL's settings, which it takes only from the environment, once in a process.

use std::ffi::{CString, c_char};
use std::net::{IpAddr, UdpSocket};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::Result;
use crate::base::error::{ensure, error};

/// Confines NCCL's sockets to the interface through which `root` is reached, unless the user has chosen otherwise.
pub fn confine_to(root: IpAddr) -> Result<()> {
    static CHOSEN: OnceLock<Option<String>> = OnceLock::new();
    ensure!(!root.is_unspecified(), Argument, "{root} would listen on every address; name one");
    let interface = interface_to(root)
        .map_err(|cause| error!(Communication, "no interface of this machine reaches {root}: {cause}"))?;
    let chosen = CHOSEN.get_or_init(|| {
        let is_ours = std::env::var_os("NCCL_SOCKET_IFNAME").is_none();
        set_defaults(&[
            ("NCCL_SOCKET_IFNAME", &format!("={interface}")),
            ("NCCL_SOCKET_FAMILY", if root.is_ipv4() { "AF_INET" } else { "AF_INET6" }),
            // It would listen on a port of its own.
            ("NCCL_RAS_ENABLE", "0"),
            // With this, a rank that is wrong about a size cannot write past the end of another's array.
            ("NCCL_P2P_DIRECT_DISABLE", "1"),
        ]);
        is_ours.then(|| interface.clone())
    });
    let Some(chosen) = chosen else { return Ok(()) };
    let is_same = *chosen == interface;
    ensure!(is_same, Argument, "{root} is reached through {interface}, but NCCL uses {chosen} in this process");
    Ok(())
}

fn interface_to(address: IpAddr) -> std::io::Result<String> {
    // Connecting a datagram socket only looks the route up.
    let socket = UdpSocket::bind(if address.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" })?;
    let own = socket.connect((address, 9)).and_then(|()| socket.local_addr())?.ip();
    let found = if_addrs::get_if_addrs()?.into_iter().find(|interface| interface.ip() == own);
    found.map(|interface| interface.name).ok_or_else(|| std::io::ErrorKind::AddrNotAvailable.into())
}

/// Adds the variables that are not set. `setenv` could free the list under another thread's `getenv`, so this
/// publishes a longer copy and leaves the old one alone.
fn set_defaults(variables: &[(&str, &str)]) {
    unsafe extern "C" {
        static environ: AtomicPtr<*mut c_char>;
    }
    let missing = variables.iter().filter(|(name, _)| std::env::var_os(name).is_none());
    let added = missing.flat_map(|(name, value)| CString::new(format!("{name}={value}"))).map(CString::into_raw);
    // SAFETY: the list is null or ends in a null. Whoever else changes it has promised that no thread reads it meanwhile.
    unsafe {
        let old = environ.load(Ordering::Acquire);
        let kept =
            (0..).map_while(|place| Some(*old.as_ref().map(|_| old.add(place))?).filter(|entry| !entry.is_null()));
        let list: Vec<_> = kept.chain(added).chain([std::ptr::null_mut()]).collect();
        environ.store(list.leak().as_mut_ptr(), Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_loopback_confines_nccl_to_it() {
        let path = std::env::var_os("PATH");
        assert!(super::confine_to([0, 0, 0, 0].into()).is_err());
        let expected = std::env::var("NCCL_SOCKET_IFNAME").unwrap_or("=lo".to_owned());
        super::confine_to([127, 0, 1, 1].into()).unwrap();
        assert_eq!((std::env::var("NCCL_SOCKET_IFNAME"), std::env::var_os("PATH")), (Ok(expected), path));
    }
}
