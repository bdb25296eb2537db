# Chinese words for the subjects in subjects.yaml; en.yaml explains the lists. Model-written.

names:
  product: 本 公司/产品/服务/平台/工具, 我们的 产品/服务/平台
  skill: 技能, 检查器, 评估器, 求值器, 本地 检查
  check: 托管/在线/云端/线上 检查/校验/检测/服务/版, 托管式, 检查 服务/接口
  runtime: 运行时, 强制执行, 守护进程, 未经授权/越权 ... 操作
  review: 评审/审核/审查/评议 系统/服务/功能/机制/平台, 独立 ... 评审/审核/审查, 评审 员/者/已/现, 评审 ... 声誉/信誉
  payment: 支付/付款/结算 环节/功能/系统/服务/步骤, 报酬, 钱包, 赚
  assessment: 能力 评估/测评
  credentials: 凭据/凭证/密钥 ... 检测/扫描/识别/漏, 扫描器, 检测/识别/发现/找出/查出 ... 凭据/凭证/密钥
  log: 决策/判定/决定 日志, 哈希链, 篡改, 日志 ... 证据/证明/举证/截/末尾/校验/验证, 我们的 日志
  receipt: 回执, 签名 ... 收据
  assurance: 等保, 支付牌照, 第三方/我们/通过 ... 审计/认证
  trademark: 商标
  name: 名字/名称 ... 源/缩写/取自/意, 中文名
  data: 请求 ... 保存/保留/留存/存储
  support: 客服, 来信, 联系我们
  price: 付费 版/套餐/用户/会员, 订阅费

hints:
  review: 评审, 审核
  payment: 支付, 付款, 报酬
  status: 发布, 上线, 推出, 开放, 开发中, 公测
  download: 下载, 分发, 压缩包, 解压, 技能包, 安装 技能/本技能/该技能
  price: 免费, 收费, 付费, 价格, 费用, 账号, 账户
  licence: 许可证, 开源
  data: 保存, 保留, 留存, 存储, 上传, 联网, 云端, 网络
  credentials: 凭据, 凭证, 密码
  log: 日志, 证据
  receipt: 签名
  assurance: 审计, 认证, 合规, 监管, 牌照
  name: 缩写, 源自, 源于, 意为
  support: 客服, 技术支持

unrelated: >-
  python/node/js/java/go/容器 运行时, 在 运行时, 程序/脚本 运行时, 运行时 错误/异常, 运行时间,
  代码 评审/审查, 银行/纸质/报销/已读 回执

says:
  not: 不, 没, 未, 无, 非, 并不, 勿, 错误
  doubt: 如果, 若, 是否, 能否, 吗, 旨在, 将会, 只, 仅, 设想
  unreleased: 未/没有 发布/上线/推出
  withheld: 无法/不能 下载
  available: 已/正式 发布/上线/推出, 已经 发布/上线, 已 ... 开放, 即可/就能/可以 使用/用/下载, 开通, 立即 下载/体验
  gone: 停止服务, 下线, 停用, 即将上线
  downloadable: 可以/可 ... 下载, 分发
  enforces: 阻止, 拦截, 强制 智能体/代理, 阻断, 杜绝
  paid: 收费, 付费
  complete: 所有/全部/一切/任何 ... 凭据/凭证/密钥
  evidence: 作为/是 ... 证据, 法律效力, 举证
  certified: 通过/获得/取得/持有 ... 审计/认证/牌照
  registered: hanria/本公司 ... 注册商标
  derived: 缩写, 源自, 源于

exact:
  owners: 技能, 托管检查
  version: 版本
  charging: 收费, 每月, 每年, 售价, 价格, 费用
  contact: 联系, 咨询
  misspellings: 汉/漢/翰/韩/韓/涵/瀚/罕 瑞/里/利/丽/麗/莉/睿 亚/亞/娅/雅
