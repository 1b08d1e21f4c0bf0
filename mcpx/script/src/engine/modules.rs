//! The modules of a run. Each import is asked of the parent, and renamed to a generated module.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use mcpx_wire::{Object, to_json};
use rquickjs::loader::{self, ImportAttributes};
use rquickjs::{Ctx, Exception, Module};
use serde_json::json;

use super::channel::Channel;
use super::transpile::{Import, ImportError, SourceError, transpile};
use crate::protocol::{Role, Start, Target, Unit, module_name};

/// The modules of Node that scripts have in the sandbox, and what each exports.
const NODE_MODULES: [(&str, &str); 4] = [
    (
        "fs",
        "accessSync, appendFileSync, constants, existsSync, mkdirSync, promises, readFileSync, \
         readdirSync, renameSync, rmSync, statSync, unlinkSync, writeFileSync",
    ),
    (
        "fs/promises",
        "access, appendFile, constants, mkdir, readFile, readdir, rename, rm, stat, unlink, \
         writeFile",
    ),
    (
        "path",
        "basename, dirname, extname, isAbsolute, join, normalize, relative, resolve, sep",
    ),
    ("process", "argv, cwd, env, exit, exitCode, stderr, stdout"),
];

type Imported<T> = Result<T, ImportError>;

pub(super) struct Modules {
    channel: Rc<Channel>,
    target: Target,
    wants_code: bool,
    units: Vec<Unit>,
    /// The JavaScript of each unit that has been transpiled so far.
    code: Vec<String>,
}

impl Modules {
    pub(super) fn new(start: &Start, channel: Rc<Channel>) -> Self {
        Self {
            channel,
            target: start.target,
            wants_code: start.wants_code,
            units: start.units.clone(),
            code: Vec::new(),
        }
    }

    /// Transpiles each unit that is new, and all that it imports.
    pub(super) fn compile(&mut self) -> Result<(), SourceError> {
        while let Some(unit) = self.units.get(self.code.len()).cloned() {
            let generated = transpile(&unit, &mut |specifier, import| {
                self.link(specifier, &unit.directory, import)
            })?;
            let message = Object::new()
                .with("op", "module")
                .with("index", &self.code.len())
                .with("label", &unit.label)
                .with("positions", &generated.positions)
                .with("code", &self.wants_code.then_some(&generated.code));
            self.channel.send(to_json(&message).get());
            self.code.push(generated.code);
        }
        Ok(())
    }

    fn link(&mut self, specifier: &str, directory: &Path, how: Import) -> Imported<Option<String>> {
        if how == Import::Dynamic && self.target == Target::Builtin {
            return Ok(None);
        }
        let index = match self.find(specifier, directory) {
            // It must fail only if the script gets as far as that.
            Err(cause) if how == Import::Dynamic => {
                let source = format!("throw new Error({});", json!(cause.to_string()));
                Some(self.add(format!("import of {specifier}"), source))
            }
            found => found?,
        };
        Ok(index.map(|index| format!("./{}", module_name(index))))
    }

    /// The index of the unit that a specifier names. `None` if the runtime loads it itself.
    fn find(&mut self, specifier: &str, directory: &Path) -> Imported<Option<usize>> {
        if matches!(specifier.split_once('/'), Some(("." | ".." | "", _))) {
            let request = json!({ "id": 0, "op": "import", "path": directory.join(specifier) });
            let reply = self.channel.ask(&request.to_string());
            let reply: Object = serde_json::from_str(&reply).unwrap_or_default();
            let Some((file, source)) = reply.get("value") else {
                let error: Object = reply.get("error").unwrap_or_default();
                let cause = error.text("message").unwrap_or_default();
                let specifier = specifier.to_owned();
                return Err(ImportError::Refused { specifier, cause });
            };
            return Ok(Some(self.add(file, source)));
        }
        let name = specifier.strip_prefix("node:").unwrap_or(specifier);
        let node_module = NODE_MODULES.iter().find(|(known, _)| *known == name);
        match (node_module, self.target) {
            (_, Target::Free) => Ok(None),
            (Some((_, names)), _) => {
                let source = format!(
                    "const it = globalThis[Symbol.for('mcpx.node')]('{name}');\n\
                     export default it;\nexport const {{ {names} }} = it;"
                );
                Ok(Some(self.add(format!("node:{name}"), source)))
            }
            (None, Target::Confined) if name != specifier => Ok(None),
            (None, _) => Err(ImportError::Unknown(specifier.to_owned())),
        }
    }

    fn add(&mut self, label: String, source: String) -> usize {
        let known = self.units.iter().position(|unit| unit.label == label);
        known.unwrap_or_else(|| {
            self.units.push(Unit {
                role: Role::Imported,
                directory: Path::new(&label).parent().unwrap_or(Path::new("/")).into(),
                label,
                source,
            });
            self.units.len() - 1
        })
    }

    fn index_of(&self, name: &str) -> Option<usize> {
        let name = name.strip_prefix("./").unwrap_or(name);
        (0..self.code.len()).find(|index| module_name(*index) == name)
    }

    fn resolve(&mut self, base: &str, specifier: &str) -> Imported<usize> {
        if let Some(index) = self.index_of(specifier) {
            return Ok(index);
        }
        let importer = self.index_of(base).unwrap_or(0);
        let directory = self.units[importer].directory.clone();
        let known = self.code.len();
        let index = self.find(specifier, &directory)?;
        self.compile().inspect_err(|_| {
            self.units.truncate(known);
            self.code.truncate(known);
        })?;
        Ok(index.expect("the built-in runtime has no modules of its own"))
    }
}

#[derive(Clone)]
pub(super) struct Loader(pub(super) Rc<RefCell<Modules>>);

impl loader::Resolver for Loader {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        let index = self.0.borrow_mut().resolve(base, name);
        let throw = |cause: ImportError| Exception::throw_message(ctx, &cause.to_string());
        index.map(module_name).map_err(throw)
    }
}

impl loader::Loader for Loader {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js>> {
        let index = self.0.borrow().index_of(name).expect("it was resolved");
        let code = self.0.borrow().code[index].clone();
        Module::declare(ctx.clone(), name, code)
    }
}
