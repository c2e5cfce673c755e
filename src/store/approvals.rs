//! What the user has agreed to for a project: "always" approvals, and trust in its config.

use std::path::Path;

use rusqlite::params;

use super::Store;
use super::sessions::select;
use crate::session::{Failure, Scope};

impl Store {
    pub async fn approvals(&self, project: &Path) -> Result<Vec<Scope>, Failure> {
        let project = key(project);
        let all = "SELECT json_object('action', action, 'resource', resource) FROM approvals WHERE project = ?";
        self.call(move |db| select(db, all, [&project])).await
    }

    pub async fn approve(&self, project: &Path, scopes: Vec<Scope>) -> Result<(), Failure> {
        let project = key(project);
        self.write(move |db| {
            for scope in &scopes {
                db.execute(
                    "INSERT OR IGNORE INTO approvals VALUES (?, ?, ?)",
                    params![project, scope.action, scope.resource],
                )?;
            }
            Ok(())
        })
        .await
    }

    /// Revokes one approval, or all of them. Returns how many went.
    pub async fn revoke(&self, project: &Path, scope: Option<Scope>) -> Result<usize, Failure> {
        let project = key(project);
        let (action, resource) = scope.map(|scope| (scope.action, scope.resource)).unzip();
        let matching = "DELETE FROM approvals WHERE project = ?1 AND (?2 IS NULL OR (action = ?2 AND resource = ?3))";
        self.erase(move |db| Ok(db.execute(matching, params![project, action, resource])?)).await
    }

    pub async fn is_trusted(&self, project: &Path, digest: &str) -> Result<bool, Failure> {
        let row = [key(project), digest.to_owned()];
        self.call(move |db| {
            Ok(db.prepare_cached("SELECT 1 FROM trust WHERE project = ? AND digest = ?")?.exists(row.each_ref())?)
        })
        .await
    }

    pub async fn trust(&self, project: &Path, digest: &str) -> Result<(), Failure> {
        let row = [key(project), digest.to_owned()];
        self.write(move |db| Ok(db.execute("INSERT OR IGNORE INTO trust VALUES (?, ?)", row.each_ref()).map(drop)?))
            .await
    }

    pub async fn distrust(&self, project: &Path) -> Result<(), Failure> {
        let project = key(project);
        self.erase(move |db| Ok(db.execute("DELETE FROM trust WHERE project = ?", [&project]).map(drop)?)).await
    }
}

fn key(project: &Path) -> String {
    project.to_string_lossy().into_owned()
}
