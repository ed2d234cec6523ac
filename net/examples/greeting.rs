//! Stores a value on one of the servers that the arguments name, and reads it back.

fn main() -> anyring_net::Result<()> {
    let servers = std::env::args().skip(1);

    use anyring_net::{Client, Options};

    let ring = anyring_core::Ring::new(servers, "php-memcache")?;
    let client = Client::new(&ring, Options::default())?;
    client.set(b"greeting", b"hello", 0, 60)?;
    let values = client.get_many(&["greeting", "farewell"])?;
    println!("{:?}", values[0].as_ref().map(|value| value.data.len())); // prints Some(5)
    println!("{:?}", values[1]); // prints None
    Ok(())
}
