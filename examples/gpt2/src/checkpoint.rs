//! A model's files, as transformers saves them.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use cuarray::prelude::*;
use cuarray::{Archive, DynExpr};
use hf_hub::{HFClientSync, split_id};
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use crate::Model;

pub const DEFAULT_MODEL: &str = "distilbert/distilgpt2";

pub struct Checkpoint {
    config: PathBuf,
    tokenizer: PathBuf,
    weights: PathBuf,
}

impl Checkpoint {
    /// A folder, or else a model on the Hugging Face Hub, which is downloaded to the Hub's usual cache.
    pub fn find(name: &str) -> Result<Checkpoint> {
        let path = |file: &str| {
            if Path::new(name).is_dir() {
                let path = Path::new(name).join(file);
                ensure!(path.is_file(), "the folder {name} has no {file}");
                return Ok(path);
            }
            let (owner, model) = split_id(name);
            let download = HFClientSync::new()?.model(owner, model).download_file().filename(file).send();
            download.with_context(|| format!("{name} is no folder, and its {file} could not be downloaded"))
        };
        Ok(Checkpoint {
            config: path("config.json")?,
            tokenizer: path("tokenizer.json")?,
            weights: path("model.safetensors")?,
        })
    }

    pub fn tokenizer(&self) -> Result<Tokenizer> {
        tokenizers::from_file(&self.tokenizer).map_err(|error| anyhow!("{}: {error}", self.tokenizer.display()))
    }

    /// Loads the weights onto a stream's device, cast to `T`.
    pub fn model<T: Float>(&self, stream: &Stream) -> Result<Model<T>> {
        let read = || {
            let settings: Value = serde_json::from_slice(&std::fs::read(&self.config)?)?;
            check_settings(&settings)?;
            anyhow::Ok(serde_json::from_value(settings)?)
        };
        let config = read().with_context(|| self.config.display().to_string())?;
        let archive = Archive::open(&self.weights)?;
        // The names have this in front if the model was saved with its head.
        let prefix = if archive.names().iter().any(|name| name == "wte.weight") { "" } else { "transformer." };
        let archive = RefCell::new(archive);
        Model::new(config, |name, _| {
            let stored = archive.borrow_mut().load(stream, &format!("{prefix}{name}"))?;
            DynExpr::from(stored).cast(T::DTYPE).eval()?.into_typed()
        })
    }
}

/// Refuses the variants of GPT-2 whose weights would load, but give other results.
fn check_settings(settings: &Value) -> Result<()> {
    for (name, usual) in [
        ("model_type", json!("gpt2")),
        ("activation_function", json!("gelu_new")),
        ("scale_attn_weights", json!(true)),
        ("scale_attn_by_inverse_layer_idx", json!(false)),
        ("tie_word_embeddings", json!(true)),
    ] {
        let given = settings.get(name).unwrap_or(&usual);
        ensure!(*given == usual, "{name} is {given}, and only {usual} is supported");
    }
    Ok(())
}
