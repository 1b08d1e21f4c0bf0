//! The names that `/mcp` has offered, each with the server's tool or prompt that it stands for.

use rusqlite::params;

use crate::error::Error;
use crate::store::Store;

/// The most names that are kept, so that a server cannot fill the disk or the memory with them.
pub const MAX_NAMES: usize = 100_000;

pub struct OfferedName {
    /// `tools` or `prompts`.
    pub list: String,
    pub name: String,
    pub namespace: String,
    /// The server's own name for it.
    pub own: String,
}

impl Store {
    /// Queues these names for saving, and returns at once.
    pub fn save_names(&self, names: Vec<OfferedName>) {
        drop(self.write(move |connection, daemon| {
            let transaction = connection.unchecked_transaction()?;
            let mut save = connection.prepare_cached(
                "INSERT OR REPLACE INTO names (daemon, list, name, namespace, own) VALUES (?, ?, ?, ?, ?)",
            )?;
            for held in &names {
                save.execute(params![daemon, held.list, held.name, held.namespace, held.own])?;
            }
            let trim = "DELETE FROM names WHERE rowid <= last_insert_rowid() - ?";
            connection.execute(trim, [MAX_NAMES])?;
            transaction.commit()
        }));
    }

    /// All names, each with whether this daemon gave it. Those come last; otherwise the newest do.
    pub async fn names(&self) -> Result<Vec<(OfferedName, bool)>, Error> {
        self.execute(|connection, daemon| {
            let query = "SELECT *, daemon = ? AS is_own FROM names ORDER BY is_own, rowid";
            let mut select = connection.prepare(query)?;
            let rows = select.query_map([daemon], |row| {
                let held = OfferedName {
                    list: row.get("list")?,
                    name: row.get("name")?,
                    namespace: row.get("namespace")?,
                    own: row.get("own")?,
                };
                Ok((held, row.get("is_own")?))
            });
            rows?.collect()
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_oldest_of_100_001_names_is_forgotten() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path().join("mcpx.db"), String::new());
        let held = |number: usize| OfferedName {
            list: "tools".to_owned(),
            name: number.to_string(),
            namespace: String::new(),
            own: String::new(),
        };
        for (numbers, oldest) in [(0..100_000, "0"), (100_000..100_001, "1")] {
            store.save_names(numbers.map(held).collect());
            let names = store.names().await.unwrap();
            assert_eq!((names.len(), &*names[0].0.name), (100_000, oldest));
        }
    }
}
