# Japanese words for the subjects in subjects.yaml; en.yaml explains the lists. Model-written.

names:
  product: 当社, 弊社, 本 サービス/製品/ツール
  skill: スキル, チェッカー, 評価器, ローカル チェック
  check: ホスト型/ホスト版/ホスティング/オンライン/クラウド ... チェック, ホスト型, チェック サービス/api
  runtime: ランタイム, 強制実行, 実行基盤, デーモン
  review: レビュー/審査 システム/サービス/機能/制度, 独立 ... レビュ/審査, レビュアー ... 評判
  payment: 支払い/支払/決済 機能/システム/サービス/ステップ, エージェント ... 報酬, エスクロー
  carry: キャリー
  assessment: アセスメント
  credentials: 認証情報/資格情報/シークレット/秘密情報/クレデンシャル ... 検出/検知/スキャン/見つけ/見逃
  log: 判定/決定/判断/意思決定 ログ, ハッシュチェーン, 改ざん, ログ ... 証拠/証明/証跡/末尾
  receipt: レシート, 署名 ... 受領/領収, 受領証
  assurance: ISMS, ISMAP, プライバシーマーク, 資金移動業, 金融庁, 第三者 ... 監査/認証
  trademark: 商標
  name: 名前/名称 ... 由来/略
  price: 月額, 有料 プラン/版, 利用料

hints:
  review: レビュ, 審査
  payment: 支払, 決済, 報酬
  status: リリース, 公開, 提供, 開発中, ベータ
  download: ダウンロード, 配布, アーカイブ, 展開, スキル ... パッケージ/インストール/入手
  price: 無料, 有料, 料金, 価格, 課金, アカウント
  licence: ライセンス, オープンソース
  data: 保存, 保持, 保管, 送信, 通信, クラウド, ネットワーク
  credentials: 認証情報, 資格情報, パスワード
  log: ログ, 証拠
  receipt: 署名
  assurance: 監査, 認証 を/済/取得, 認定, 準拠, 規制, コンプライアンス
  name: 由来, 略称, の略, 造語
  support: サポート

unrelated: >-
  python/node/js/java/go/コンテナ/コンテナー ランタイム, python/js/java/コンテナ の ランタイム,
  ランタイム エラー, コード レビュー, リスク アセスメント, スキル アップ/セット

says:
  not: ません, ない, なく, なし, ず, 未, 不可, 不要, 誤り
  doubt: 場合, なら, かどうか, 想定, 構想, ですか, ますか, だけです, のみ
  released: リリース, 公開, 利用でき, 提供
  available: >-
    リリース/公開/提供 済/中/しました/されました/されています/を開始, ダウンロードでき, 利用 でき/いただけ/可能,
    使えます, 受付中
  gone: 終了, 廃止, 近日公開
  downloadable: ダウンロードでき, 配布
  enforces: ブロックし, 阻止し, 防ぎ, 防止し, 強制し, 止めます, 止められ, 止めることができ
  paid: 月額, 有料
  complete: すべて/全て/必ず/100% ... 検出/検知
  evidence: 証拠 に/として/です, 法的
  certified: 監査 を受け/済, 認証 を取得/取得/済, 準拠, 資金移動業者
  registered: hanria/当社/弊社 ... 登録商標/商標登録
  derived: の略, 由来

exact:
  owners: スキル, ホスト型チェック
  version: バージョン
  charging: 月額, 年額, 料金, 価格, 有料
  contact: 問い合わせ, 連絡先
  misspellings: ハンリア, ハンリヤ, ハンリャ, ハン・リア, はんりあ, ﾊﾝﾘｱ
